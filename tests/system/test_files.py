import errno
import os
import stat

import pytest

from shortlist.system.files import atomic_file, folder_checksums, publish

SHA_256_OF_ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


def test_checksums_are_sha_256_by_relative_path(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "a").write_text("abc")
    assert folder_checksums(tmp_path) == {"models/a": SHA_256_OF_ABC}


def test_a_folder_is_synced_before_it_appears_and_its_name_after(tmp_path, monkeypatch):
    draft, final, synced = tmp_path / "draft", tmp_path / "final", {}
    draft.mkdir()
    (draft / "a").write_text("abc")
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.update({os.fstat(descriptor).st_ino: final.exists()}))
    publish(draft, final)
    assert synced == {(final / "a").stat().st_ino: False, final.stat().st_ino: False, tmp_path.stat().st_ino: True}


def test_a_file_that_cannot_be_flushed_replaces_nothing(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "lists.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"), atomic_file(path) as file:
        file.write(b"new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"lists.csv": "old"}


def test_a_file_system_that_cannot_sync_a_folder_still_takes_files(tmp_path, monkeypatch):
    def files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", files_only)
    with atomic_file(tmp_path / "lists.csv") as file:
        file.write(b"new")
    assert (tmp_path / "lists.csv").read_text() == "new"
