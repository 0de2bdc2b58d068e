"""What calibration must show before a judge is trusted."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from judge_workbench.errors import InputError, option, quoted
from judge_workbench.records import Scale
from judge_workbench.records.bias import BIAS_TESTS
from judge_workbench.records.scale import as_number

Share = Annotated[float, Field(ge=0, le=1)]

MINIMUMS = ("pass_recall", "fail_recall", "accuracy", "kappa", "alpha")


class _AgreementLimits(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    pass_recall: Share | None = None
    fail_recall: Share | None = None
    accuracy: Share | None = None
    kappa: Share | None = None
    alpha: Share | None = None
    max_unscored: Share | None = None
    ceiling_gap: Share | None = None


if TYPE_CHECKING:
    _Limits = _AgreementLimits
    _BiasName = str
else:
    _tolerances = dict.fromkeys(BIAS_TESTS, (Share | None, None))
    _Limits = create_model("_Limits", __base__=_AgreementLimits, **_tolerances)
    _BiasName = Literal[tuple(BIAS_TESTS)]


class Trust(_Limits):
    """A rubric's `trust` section: limits on agreement, and a tolerance under each bias test's name.

    What is `None` takes its default.
    """

    require: list[_BiasName] = []
    """Bias tests that must pass even where the data can't run them."""

    @property
    def stated(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    def changed_by(self, changes: Sequence[str] | Mapping[str, float]) -> "Trust":
        """With `NAME=VALUE` setting a requirement, and the bare name of a bias test requiring it."""
        texts = (
            [f"{name}={value}" for name, value in changes.items()]
            if isinstance(changes, Mapping)
            else changes
        )
        stated, given = self.stated, dict[str, Any]()
        for text in texts:
            raw, has_value, value = text.partition("=")
            name, number = raw.strip().lower().replace("-", "_"), as_number(value)
            if name in BIAS_TESTS and not has_value:
                stated["require"] = [*stated.get("require", []), name]
            elif name in _SETTABLE and number is not None and 0 <= number <= 1:
                if given.setdefault(name, number) != number:
                    raise InputError(
                        f"{option('require')}: {quoted(name)} is given twice. Remove one.", option="require"
                    )
            else:
                raise InputError(
                    f"{option('require')} {quoted(text)}: write NAME=VALUE, with a value from 0 to 1 and a "
                    f"name from {', '.join(_SETTABLE)}; or a bias test's name alone.",
                    option="require",
                )
        return Trust(**stated | given)

    def misfit(self, scale: Scale) -> str | None:
        """Why these requirements can't be tested on `scale`, if they can't."""
        if scale.pass_at is None and (self.pass_recall is not None or self.fail_recall is not None):
            return "Recall needs a pass mark. Set one, or require accuracy or alpha instead."
        if scale.kind == "interval" and (self.accuracy is not None or self.kappa is not None):
            return "An interval scale has no accuracy or kappa. Require alpha, or recall with a pass mark."
        return None


_SETTABLE = [name for name in Trust.model_fields if name != "require"]
