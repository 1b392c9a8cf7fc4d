"""The colours of every figure and page: Paul Tol's colour-blind-safe "muted" scheme."""

TOPIC_COLOURS = ("#332288", "#CC6677", "#117733", "#882255", "#44AA99", "#999933", "#AA4499", "#88CCEE", "#DDCC77")
OTHER_COLOUR = "#999999"
SIDE_COLOURS = {"praise": "#44AA99", "complaint": "#CC6677"}
INK, MUTED, RULE = "#222222", "#595959", "#E2E2E2"  # text, small print and grid lines


def topic_colour(number: int | str) -> str:
    """Grey for topic 0, which is "other", and ink for a sum of topics such as "1+2".

    No larger scheme is safe, so the colours repeat after nine topics, and a topic's label always stands beside it.
    """
    if not str(number).isdecimal():
        return INK
    return TOPIC_COLOURS[(int(number) - 1) % len(TOPIC_COLOURS)] if int(number) else OTHER_COLOUR
