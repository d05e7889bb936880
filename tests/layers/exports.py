"""exports.py LIB-FOLDER checks that each library exports its API and nothing else."""

import re
import subprocess
import sys
from pathlib import Path

APIS = {
    "libcuda": r"cu[A-Z].*|lockstep[A-Z].*",
    "libcudart": r"(__)?cuda[A-Z].*|libcudart.*",
    "libcublas": r"cublas[A-Z].*|libcublas.*",
    "liblockstep-opencl": r"cl[A-Z].*",
    "liblockstep-shader": r"lockstep_.*",
    "liblockstep-render": r"render_.*",
    "liblockstep-codegen": r"lockstep_compile",
    "liblockstep-hook": r"la_.*",
}
LINKERS_OWN = "__bss_start|_edata|_end"


def faults(folder):
    for library in (*folder.glob("*.so*"), *folder.glob("cpu/*.so*")):
        api = APIS[library.name.partition(".")[0]]
        listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
        for line in listing.splitlines():
            if not re.fullmatch(f"{api}|{LINKERS_OWN}", line.split()[-1]):
                yield f"{library} exports {line.split()[-1]}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
