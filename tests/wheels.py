"""A package index on disk, with empty packages that no real index is asked about."""

import zipfile

PACKAGES = {"alpha": ("1.0", "1.5", "2.0"), "beta": ("1.0",), "gamma": ("1.0",), "delta": ("1.0",)}


def make_index(folder):
    """Write the packages, each importable by its name, and return the index's URL."""
    for name, versions in PACKAGES.items():
        (folder / name).mkdir(parents=True)
        links = [f'<a href="{_wheel(folder / name, name, version).name}">{version}</a>' for version in versions]
        (folder / name / "index.html").write_text("\n".join(links))
    return folder.as_uri()


def _wheel(folder, name, version):
    file = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(file, "w") as wheel:
        wheel.writestr(f"{name}.py", f"VERSION = {version!r}\n")
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return file
