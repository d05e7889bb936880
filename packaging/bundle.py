"""Makes an installed tree stand alone: it is stripped, and takes in the libraries that a bare system lacks.

bundle.py FOLDER [--no-links]
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# What comes with a C++ compiler, and the driver, which is chosen at run time.
SYSTEM = re.compile(r"(ld-linux|lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|cuda))\b")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def outside_libraries(binaries: list[Path]) -> dict[str, Path]:
    own = {path.name for path in binaries}
    found = re.findall(r"^\t(\S+) => (/.*) \(0x", run("ldd", *binaries), flags=re.M)
    return {name: Path(path) for name, path in found if name not in own and not SYSTEM.match(name)}


def private_name(soname: str) -> str:
    """The program that loads us may have a library of the usual name, in another version."""
    return "liblockstep-" + soname.removeprefix("lib")


def copy_licence(file: Path, folder: Path) -> None:
    """Debian keeps it with the package. Its lists have paths from before and after /lib moved to /usr."""
    real = str(file.resolve())
    command = ["dpkg-query", "--search", real, real.removeprefix("/usr")]
    listing = subprocess.run(command, capture_output=True, text=True).stdout if shutil.which(command[0]) else ""
    package = listing.partition(":")[0]
    licence = Path("/usr/share/doc", package, "copyright")
    if licence.exists():
        shutil.copyfile(licence, folder / package)
    else:
        print(f"bundle: found no licence for {file}; add it before you publish this package", file=sys.stderr)


def bundle(home: Path) -> None:
    binaries = [path for path in home.rglob("*") if path.is_file() and not path.is_symlink() and is_elf(path)]
    libraries = outside_libraries(binaries)
    private, licences = home / "lib/bundled", home / "share/licences"
    private.mkdir(exist_ok=True)
    for name, path in libraries.items():
        binaries.append(shutil.copyfile(path, private / private_name(name)))
        run("patchelf", "--set-soname", private_name(name), binaries[-1])
        copy_licence(path, licences)
    for binary in binaries:
        if binary.parent != private:
            run("strip", "--strip-debug", binary)  # `check` names calls by their symbols
        needed = run("patchelf", "--print-needed", binary).split()
        renames = [
            word for name in needed if name in libraries for word in ("--replace-needed", name, private_name(name))
        ]
        folders = {private} if renames else set()
        folders |= {other.parent for other in binaries if other.name in needed and not SYSTEM.match(other.name)}
        if renames:
            run("patchelf", *renames, binary)
        search_path = sorted(f"$ORIGIN/{os.path.relpath(folder, binary.parent)}" for folder in folders)
        run("patchelf", *(["--set-rpath", ":".join(search_path)] if folders else ["--remove-rpath"]), binary)


def replace_links(home: Path) -> None:
    """A wheel can hold none. The linker follows a script as well, and the hook leads the loader to the real name."""
    for link in [path for path in home.rglob("*") if path.is_symlink()]:
        target = os.readlink(link)
        link.unlink()
        if link.parent.name == "cpu":
            link.write_text(f"INPUT({target})\n")


if __name__ == "__main__":
    bundle(Path(sys.argv[1]))
    if "--no-links" in sys.argv:
        replace_links(Path(sys.argv[1]))
