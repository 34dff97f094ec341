import filecmp
import shutil
import tarfile
import zipfile


def test_bundle(tmp_path):
    with zipfile.ZipFile("out/bundle.zip") as bundle:
        assert bundle.testzip() is None
        bundle.extractall(tmp_path)
    assert filecmp.cmp(tmp_path / "sales.csv", "data/sales.csv", shallow=False)


def test_backup(tmp_path):
    with tarfile.open("out/backup.tar.gz") as backup:
        backup.extractall(tmp_path)
    assert (tmp_path / "sales.csv").read_bytes().count(b"\n") == 4


def test_can_be_copied(tmp_path):
    shutil.copytree("data", tmp_path / "copy")
    assert sorted(path.name for path in (tmp_path / "copy").iterdir()) == ["legacy.txt", "sales.csv"]
    shutil.rmtree(tmp_path / "copy")
