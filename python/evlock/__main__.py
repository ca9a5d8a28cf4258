import os
import sys

from evlock import binary

os.execv(binary(), ["evlock", *sys.argv[1:]])
