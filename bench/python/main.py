"""Times the Python package: small calls, drawn cases and whole models beside their peers."""

import argparse
import time

import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["calls", "products", "drawn", "bert", "mlp"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--count", type=int, default=100, help="of each kind of drawn case")
    parser.add_argument("--seed", type=int, default=int(time.time()))
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    has_gpu = torch.cuda.is_available()
    print(f"PyTorch {torch.__version__},", torch.cuda.get_device_name() if has_gpu else "no GPU")
    # Each imports peers that the others can do without.
    if options.only in (None, "calls"):
        import calls

        calls.time_numpy()
        calls.time_torch("cuda" if has_gpu else "cpu")
    if options.only in (None, "products"):
        import products

        products.time_products()
    if options.only in (None, "drawn"):
        import drawn

        drawn.time_drawn(options.count, options.seed)
    if options.only in (None, "bert"):
        import bert

        bert.time_bert()
    if options.only == "mlp" or (options.only is None and has_gpu):
        import mlp

        mlp.time_mlp()


if __name__ == "__main__":
    main()
