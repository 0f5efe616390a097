"""Run by the environment's interpreter, to tell gpulua how to load it. It prints KEY=VALUE lines."""
import sys

sys.path[:] = [folder for folder in sys.path if folder]  # the working folder may have an os.py

import os
import re
import sysconfig

PACKAGE = re.compile(r"(?:pytorch_)?(torch|triton|cupy|numpy)(?:_cuda\d+x)?-([^-]+).*\.(?:dist|egg)-info$")


def say(key, value):
    os.write(1, os.fsencode("\n%s=%s\n" % (key, value)))


def shared_library():
    """Debian and conda link the interpreter statically, and have a shared library beside it all the same."""
    setting = sysconfig.get_config_var
    for folder in [setting("LIBDIR"), os.path.join(sys.base_prefix, "lib")]:
        for suffix in [".so.1.0", ".so"]:
            path = os.path.join(folder or "/", "libpython%s%s" % (setting("LDVERSION"), suffix))
            if os.path.isfile(path):
                return path
    return ""


say("executable", sys.executable)
say("library", shared_library())
say("python", "%d.%d.%d" % sys.version_info[:3])
for folder in reversed(sys.path):
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else []:
        if PACKAGE.match(name):
            say(*PACKAGE.match(name).groups())
