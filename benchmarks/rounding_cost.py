"""What running an encoder in whole numbers costs `blend` in QWK, on ASAP-SAS.

    python benchmarks/rounding_cost.py DATA WORK [--encoder NAME]

A copy of the encoder with its weights in PyTorch's own format is run in single precision.
"""

import argparse
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer

import study
from study.features.encoders import DEFAULT_ENCODER, find_encoder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    if not (copy := args.work.resolve() / "unrounded").exists():
        found = find_encoder(args.encoder)
        model = SentenceTransformer(found.source, revision=found.revision, device="cpu")
        model.save(str(copy), create_model_card=False)
        (copy / "model.safetensors").unlink()
        torch.save(model[0].auto_model.state_dict(), copy / "pytorch_model.bin")
    design = {
        "corpora": {"asap_sas": {"reader": "asap_sas", "path": "asap_sas"}},
        "sampling": {
            "200": {"scheme": "nested", "test_size": 450, "train_sizes": [200], "replicates": 5},
            "all": {"scheme": "kfold", "folds": 5},
        },
        "scorers": {
            "rounded": {"model": "blend", "encoder": args.encoder},
            "unrounded": {"model": "blend", "encoder": str(copy)},
        },
    }
    run = study.run(design, args.work / "run", data=args.data, jobs=args.jobs, report=False)
    qwk = run.results.pivot_table("qwk", ["sampling", "prompt"], "scorer", observed=True)
    qwk = qwk.assign(cost=qwk.unrounded - qwk.rounded)
    print(qwk.groupby("sampling").agg(["mean", "sem"]).round(4))


if __name__ == "__main__":
    main()
