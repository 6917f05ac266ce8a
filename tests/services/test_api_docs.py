"""`docs/api.md` is complete, and its examples work."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from shortlist.v1 import recommender_pb2 as api
from tests.conftest import skip_unless_strict
from tests.support.servers import Deployment

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text()


def examples(language, address):
    return re.findall(rf"```{language}\n(.*?)```", PAGE.replace("127.0.0.1:50051", address), re.DOTALL)


def test_every_method_field_and_choice_is_described():
    names = {method.name for method in api.DESCRIPTOR.services_by_name["Recommender"].methods}
    names |= {field.name for message in api.DESCRIPTOR.message_types_by_name.values() for field in message.fields}
    names |= {value.name for enum in api.DESCRIPTOR.enum_types_by_name.values() for value in enum.values}
    assert {name for name in names if f"`{name}`" not in PAGE} == {"REASON_KIND_UNSPECIFIED"}


def test_the_python_examples_run(trained, split):
    with Deployment(trained, split) as deployment:
        variables = {}
        exec("\n".join(examples("python", deployment.address)), variables)
        variables["client"].close()
    assert len(variables["shelf"]) == 20


def test_the_grpcurl_example_runs(trained):
    if not shutil.which("grpcurl"):
        skip_unless_strict("grpcurl is not on the PATH.")
    with Deployment(trained) as deployment:
        (command,) = examples("sh", deployment.address)
        answer = json.loads(subprocess.run(shlex.split(command), check=True, capture_output=True).stdout)
    assert len(answer["items"]) == 5
