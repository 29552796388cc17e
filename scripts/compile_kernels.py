"""usage: compile_kernels.py CUDA_HOME FOLDER [ARCHITECTURE]

Compiles with the real NVRTC, which needs no GPU, the programs that the stand-ins saved under FOLDER, but for
those that only repeat the lines of others with other numbers. All are compiled for ARCHITECTURE, sm_90 by
default: the stand-ins also play cards that this NVRTC may not know. CUDA_HOME may be a folder with only NVRTC
in lib/.
"""

import ctypes
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path


def c_strings(strings: list[bytes]) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * len(strings))(*strings)


def compile_program(library: Path, architecture: str, folder: Path) -> str:
    """Returns NVRTC's complaints, or nothing."""
    nvrtc = ctypes.CDLL(str(library))
    source = folder / "kernel.cu"
    saved = (folder / "options").read_bytes().splitlines()
    options = [f"-arch={architecture}".encode(), *(o for o in saved if not o.startswith(b"-arch="))]
    headers = [path for path in folder.rglob("*") if path.suffix in (".h", ".cuh")]
    texts = c_strings([header.read_bytes() for header in headers])
    names = c_strings([bytes(header.relative_to(folder)) for header in headers])

    program = ctypes.c_void_p()
    if nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), source.read_bytes(), b"kernel.cu", len(headers), texts, names
    ):
        return f"{source}: nvrtcCreateProgram failed"
    status = nvrtc.nvrtcCompileProgram(program, len(options), c_strings(options))
    size = ctypes.c_size_t()
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return f"{source}: status {status}\n{log.value.decode()[:3000]}" if status else ""


def with_new_lines(folders: list[Path]) -> list[Path]:
    """Lines are compared without their numbers, but for the widths of types."""
    seen: set[str] = set()
    chosen = []
    for folder in folders:
        lines = set(re.sub(r"\b(?![iu])([a-z]?)\d+", r"\1", (folder / "kernel.cu").read_text()).splitlines())
        if not lines <= seen:
            seen |= lines
            chosen.append(folder)
    return chosen


def main(cuda_home: Path, dump: Path, architecture: str = "sm_90") -> int:
    library = min(cuda_home.glob("lib*/libnvrtc.so*"))
    folders = with_new_lines(sorted(source.parent for source in dump.glob("*/kernel.cu")))
    with ProcessPoolExecutor() as pool:
        failures = list(filter(None, pool.map(partial(compile_program, library, architecture), folders)))
    print(
        *failures[:5], f"NVRTC compiled {len(folders) - len(failures)} of {len(folders)} programs", sep="\n"
    )
    return bool(failures) or not folders


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:]))
