"""How times, prices and the values of metrics are written for people."""

from decimal import Decimal

from cloudletbench.results.metric_kinds import PERCENT_UNITS


def format_ms(milliseconds: float) -> str:
    return f"{milliseconds:,.0f}" if abs(milliseconds) >= 1000 else f"{milliseconds:.1f}"


def format_price(price: float) -> str:
    """To three digits, and never with an exponent."""
    rounded = Decimal(f"{price:.3g}" if price < 1000 else round(price))
    return f"{rounded:,f}"


def format_value(value: float, unit: str) -> str:
    """Of a metric."""
    if unit in PERCENT_UNITS:
        return f"{value * 100:.3g}%"
    plain = f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"
    return f"{format_ms(value) if unit == 'ms' else plain} {unit}".rstrip()
