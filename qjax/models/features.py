"""A head on fixed numeric features."""

from dataclasses import dataclass
from typing import Any, Self

from flax import nnx
from numpy.typing import NDArray

from qjax.config.defaults import Values
from qjax.data.inputs import FeatureInputs, Inputs
from qjax.data.scaling import Standardizer
from qjax.models.base import Duration, Model, Parts
from qjax.models.heads import build_head, head_settings
from qjax.nn.layers import assign, named_weights, prefixed, to_tensors, within


@dataclass(eq=False)
class FeatureModel(Model):
    """Standardised features `(rows, columns)`, then a head."""

    standardizer: Standardizer

    @property
    def duration(self) -> Duration:
        """See `Model.duration`."""
        return Duration(usual_epochs=20, fewest_steps=600, most_epochs=200)

    @classmethod
    def create(
        cls, settings: Values, X: NDArray[Any], num_classes: int, rngs: nnx.Rngs
    ) -> tuple[Self, Inputs]:
        """See `Model.create`."""
        size = X.shape[1]
        settings = head_settings(settings, size, num_classes)
        standardizer = (
            Standardizer.fit(X) if settings["standardize"] else Standardizer.identity(size)
        )
        model = cls(settings, build_head(settings, size, num_classes, rngs), standardizer)
        return model, model.featurize(X)

    def featurize(self, X: NDArray[Any]) -> Inputs:
        """See `Model.featurize`."""
        return FeatureInputs(self.standardizer(X))

    def head_inputs(self, X: NDArray[Any]) -> tuple[Any, NDArray[Any]]:
        """See `Model.head_inputs`."""
        return self.network, self.standardizer(X)

    def export(self) -> Parts:
        """See `Model.export`."""
        scaling = {
            "features.mean": self.standardizer.mean,
            "features.scale": self.standardizer.scale,
        }
        return Parts(scaling | prefixed("head", to_tensors(named_weights(self.network))), {})

    @classmethod
    def restore(cls, settings: Values, parts: Parts, num_classes: int) -> Self:
        """See `Model.restore`."""
        standardizer = Standardizer(parts.tensors["features.mean"], parts.tensors["features.scale"])
        head = build_head(settings, len(standardizer.mean), num_classes, nnx.Rngs(0))
        assign(named_weights(head), within("head", parts.tensors))
        return cls(settings, head, standardizer)
