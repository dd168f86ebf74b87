"""Print the error rates of the corpus files that the arguments name, by default both."""

import sys

from . import measure_error_rates

for corpus_name in sys.argv[1:] or ["development", "held_out"]:
    rates = measure_error_rates(corpus_name)
    print(
        f"{corpus_name}: {len(rates.shown_secrets)} of {rates.secret_count} secrets shown, "
        f"{len(rates.masked_harmless)} of {rates.harmless_count} harmless values masked"
    )
