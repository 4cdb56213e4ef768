"""A blend curve on ASAP-SAS beside the best SVR curve that stock libraries give, in CPU time.

    python benchmarks/blend.py DATA YARDSTICK [--encoder NAME]

DATA and YARDSTICK are as for svr.py. Embeddings are cached first, and that is not timed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from svr import design

import study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("yardstick")
    parser.add_argument("--encoder")
    args = parser.parse_args()

    file = args.data / "asap_sas/train_rel_2.tsv"
    curve = design(file, [100, 200, 400, 800], 400, 3, None)
    curve["scorers"] = {
        "blend": {"model": "blend"} | ({"encoder": args.encoder} if args.encoder else {})
    }
    for _ in ("to fill the caches", "timed"):
        with tempfile.TemporaryDirectory() as out:
            started = time.process_time()
            study.run(curve, out, jobs=1, report=False)
            ours = time.process_time() - started
    print(f"blend: {ours:.1f} CPU s", flush=True)
    printed = subprocess.check_output([sys.executable, args.yardstick, "expert", file], text=True)
    theirs = float(printed.splitlines()[-1].split()[1])
    print(f"expert: {theirs:.1f} CPU s; blend costs {ours / theirs:.2f} times as much")


if __name__ == "__main__":
    main()
