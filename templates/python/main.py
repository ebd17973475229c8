"""The program that xform starts."""

import sys

if __name__ == "__main__":
    if sys.hexversion < 0x030A0000:
        sys.exit("xform needs Python 3.10 or later, and this is " + sys.version.split()[0])
    from xform_worker.serve import main

    main()
