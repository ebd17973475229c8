"""The program that xform starts."""

from xform_worker.serve import main

if __name__ == "__main__":
    main()
