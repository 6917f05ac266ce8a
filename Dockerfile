# One image for the trainer and the four services. The command chooses which.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# lightfm-next has no wheel for Linux on Arm. Without this variable it is compiled for the builder's own processor.
ENV LIGHTFM_NO_CFLAGS=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source

# The dependencies go first, so that a change to the code does not install them again.
COPY pyproject.toml constraints.txt ./
RUN python3 -m venv /opt/shortlist \
    && python3 -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*project['dependencies'], \
*(one for extra in ('dask', 's3', 'traces') for one in project['optional-dependencies'][extra]), \
sep='\n')" > requirements.txt \
    && /opt/shortlist/bin/pip install --constraint constraints.txt --requirement requirements.txt
COPY . .
RUN /opt/shortlist/bin/pip install --no-deps .

FROM ${BASE}
# LightGBM and LightFM link to OpenMP. A new volume takes its owner from the folder that it covers.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/cache/shortlist --shell /usr/sbin/nologin shortlist \
    && install -d -o shortlist -g shortlist -m 0700 /var/lib/shortlist /var/cache/shortlist
COPY --from=build /opt/shortlist /opt/shortlist
ENV PATH=/opt/shortlist/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    SHORTLIST_HOME=/var/lib/shortlist \
    NUMBA_CACHE_DIR=/var/cache/shortlist/numba
USER 10001:10001
WORKDIR /var/lib/shortlist
EXPOSE 50051 8080
ENTRYPOINT ["shortlist"]
CMD ["--help"]
