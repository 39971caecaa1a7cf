"""`crowdcred run` at growing sizes: `10000000 100000000`, or `7000000 --categories 1300`."""

import argparse

from benchmarks.measure import generate_workspace, measure_command, reset_workspace

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews", type=int, nargs="+")
    parser.add_argument("--categories", type=int, default=38)
    options = parser.parse_args()
    costs = []
    for reviews in options.reviews:
        data = generate_workspace(reviews, options.categories)
        costs.append(measure_command("run", data))
        growth = costs[-1].seconds / costs[0].seconds
        print(
            f"{reviews:,} synthetic reviews, {options.categories} categories:",
            f"{costs[-1]}, {growth:.1f} × the first",
        )
        print("  stages:", costs[-1].format_stages(), flush=True)
        reset_workspace(data)
