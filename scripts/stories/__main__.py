import sys

from scripts.stories import report

report(show="--show" in sys.argv)
