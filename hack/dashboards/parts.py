"""The few kinds of panel that the dashboards are made of, and the pieces of their queries."""

from collections.abc import Mapping
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models

from dashboards.colours import Colours

Panel = stat.Panel | timeseries.Panel

DATASOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")


class Unit(NamedTuple):
    name: str
    soft_max: float
    """The axis reaches at least this far. Over nothing but zeros, Grafana's would reach 100, or 10000%."""
    is_whole: bool = False


SECONDS = Unit("s", 0.01)
SHARE = Unit("percentunit", 1)
SMALL_SHARE = Unit("percentunit", 0.05)
COUNT = Unit("short", 2, is_whole=True)
NUMBER = Unit("short", 0.1)
BYTES = Unit("bytes", 2**20)
BYTES_A_SECOND = Unit("Bps", 1000)
BITS_A_SECOND = Unit("bps", 1000)
WATTS = Unit("watt", 1)
CELSIUS = Unit("celsius", 50)


def counted(things: str, *, soft_max: float = 1) -> Unit:
    """Such as frames/s."""
    return Unit(f"suffix:{things}", soft_max)


@dataclass(frozen=True)
class Line:
    legend: str
    query: str
    colour: str | None = None
    dashed: bool = False
    unstacked: bool = False
    in_legend: bool = True
    unit: Unit | None = None


def rate(metric: str, labels: str) -> str:
    return f"rate({metric}{{{labels}}}[$__rate_interval])"


def total(by: str, query: str) -> str:
    return f"sum by ({by}) ({query})"


def most(by: str, query: str) -> str:
    return f"max by ({by}) ({query})"


def percentile(percent: int, by: str, buckets: str) -> str:
    return f"histogram_quantile({percent / 100}, {total(f'{by}, le', buckets)})"


def graph(
    title: str,
    description: str,
    unit: Unit,
    *lines: Line,
    colours: Colours | None = None,
    stacked: bool = False,
    logarithmic: bool = False,
    signed: bool = False,
    otherwise: str | None = None,
    min_step: str | None = None,
) -> Panel:
    """`otherwise` is shown in place of an empty graph. `min_step` widens $__rate_interval."""
    scale = common.ScaleDistributionConfig()
    panel = (
        timeseries.Panel()
        .height(8)
        .line_width(2)
        .show_points(styles.VisibilityMode.AUTO)
        .point_size(3)
        .legend(
            common.VizLegendOptions()
            .show_legend(True)
            .display_mode(styles.LegendDisplayMode.LIST)
            .placement(styles.LegendPlacement.BOTTOM)
        )
        .tooltip(
            common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI).sort(styles.SortOrder.DESCENDING)
        )
    )
    if logarithmic:
        panel.scale_distribution(scale.type(styles.ScaleDistribution.LOG).log(10))
    else:
        panel.scale_distribution(scale.type(styles.ScaleDistribution.LINEAR))
        (panel.axis_soft_min if signed else panel.min)(0).axis_soft_max(unit.soft_max)
    if unit.is_whole:
        panel.line_interpolation(styles.LineInterpolation.STEP_AFTER)
    if stacked:
        # An outline would be drawn in the colour of the topmost series, however thin that is.
        panel.stacking(common.StackingConfig().mode(styles.StackingMode.NORMAL).group("A"))
        panel.fill_opacity(75).line_width(0).show_points(styles.VisibilityMode.NEVER)
    for letter, line in zip(ascii_uppercase, lines, strict=False):
        target = _target(letter, f"({line.query}) > 0" if stacked else line.query, line.legend).range()
        panel.with_target(target.interval(min_step) if min_step else target)
    for ending, colour in (colours or {}).items():
        panel.override_by_regexp(f"/(^| )({ending})$/", _properties({"color": _fixed(colour)}))
    return _finished(panel, title, description, unit, lines, otherwise)


def figure(
    title: str,
    description: str,
    unit: Unit,
    *lines: Line,
    otherwise: str,
    named: bool = False,
    lasting: bool = False,
    above: Mapping[float, str] | None = None,
    states: Mapping[int, tuple[str, str]] | None = None,
) -> Panel:
    """The value at the end of the time range, so that nothing lingers once a run is over.

    A `lasting` one has the last value in the range instead, and room for many.
    `above` colours values from each threshold on. `states` gives values a text and a colour instead.
    """
    steps = [models.Threshold(value, colour) for value, colour in {None: "text", **(above or {})}.items()]
    panel = (
        stat.Panel()
        .height(7 if lasting else 4)
        .color_scheme(dashboard.FieldColor().mode(models.FieldColorModeId.THRESHOLDS))
        .thresholds(dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps))
        .color_mode(styles.BigValueColorMode.VALUE)
        .graph_mode(styles.BigValueGraphMode.NONE)
        .justify_mode(styles.BigValueJustifyMode.CENTER)
        .text_mode(styles.BigValueTextMode.VALUE_AND_NAME if named else styles.BigValueTextMode.AUTO)
        .wide_layout(lasting)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    )
    if lasting:
        panel.orientation(styles.VizOrientation.HORIZONTAL).justify_mode(styles.BigValueJustifyMode.AUTO)
    else:
        panel.text(common.VizTextDisplayOptions().title_size(14).value_size(34))
    if states:
        shown = {str(value): models.ValueMappingResult(*state) for value, state in states.items()}
        panel.mappings([models.ValueMap(options=shown)])
    for letter, line in zip(ascii_uppercase, lines, strict=False):
        target = _target(letter, line.query, line.legend)
        panel.with_target(target.range() if lasting else target.instant())
    return _finished(panel, title, description, unit, lines, otherwise)


def _finished(
    panel: Panel, title: str, description: str, unit: Unit, lines: tuple[Line, ...], otherwise: str | None
) -> Panel:
    panel.title(title).description(description).unit(unit.name).datasource(DATASOURCE)
    if unit.is_whole:
        panel.decimals(0)
    if otherwise:
        panel.no_value(otherwise)
    for letter, line in zip(ascii_uppercase, lines, strict=False):
        own = {
            "color": line.colour and _fixed(line.colour),
            "unit": line.unit and line.unit.name,
            "custom.lineStyle": line.dashed and {"fill": "dash", "dash": [10, 10]},
            "custom.showPoints": line.dashed and "never",
            "custom.lineWidth": (line.dashed and 1) or (line.unstacked and 2),
            "custom.stacking": line.unstacked and {"mode": "none"},
            "custom.fillOpacity": line.unstacked and 0,
            "custom.hideFrom": not line.in_legend and {"legend": True, "tooltip": False, "viz": False},
        }
        if properties := _properties(own):
            panel.override_by_query(letter, properties)
    return panel


def _fixed(colour: str) -> dict[str, str]:
    return {"mode": "fixed", "fixedColor": colour}


def _properties(values: Mapping[str, Any]) -> list[models.DynamicConfigValue]:
    return [
        models.DynamicConfigValue(name, value)
        for name, value in values.items()
        if value is not None and value is not False
    ]


def _target(letter: str, query: str, legend: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(letter).datasource(DATASOURCE).expr(query).legend_format(legend)
