"""Every model by name. A model's module, and its heavy libraries, load only when it is used."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ehr_assets.base.shapes import Shape
    from ehr_assets.models.contract import Model


@dataclass(frozen=True)
class Entry:
    path: str
    """`module:Class`, below this package."""
    shape: Shape
    """The shape that it needs."""
    also_takes: tuple[Shape, ...] = ()
    """Shapes that it is given too, where the study has them."""
    is_network: bool = False
    takes_extras: bool = False
    """It is also given features over shorter look-backs than the study asks for."""

    def load(self) -> type[Model]:
        module, name = self.path.split(":")
        model: type[Model] = getattr(import_module(f"{__package__}.{module}"), name)
        return model


MODELS = {
    "auto": Entry("auto:Auto", "table", also_takes=("series", "visits"), takes_extras=True),
    "baseline": Entry("logistic:Baseline", "table"),
    "logistic": Entry("logistic:Logistic", "table"),
    "random_forest": Entry("random_forest:RandomForest", "table"),
    "lightgbm": Entry("boosting:LightGBM", "table"),
    "time_series_forest": Entry("time_series_forest:TimeSeriesForest", "series"),
    "mlp": Entry("networks.dense:MLP", "series", is_network=True),
    "tsf_mlp": Entry("networks.dense:TsfMLP", "series", is_network=True),
    "fcnn": Entry("networks.convolutional:FCNN", "series", is_network=True),
    "tsf_cnn": Entry("networks.convolutional:TsfCNN", "series", is_network=True),
    "gaf_cnn": Entry("networks.convolutional:GafCNN", "series", is_network=True),
    "resnet": Entry("networks.convolutional:ResNet", "series", is_network=True),
    "rnn_fcn": Entry("networks.recurrent:RnnFCN", "series", is_network=True),
    "c_rnn": Entry("networks.recurrent:CRNN", "series", is_network=True),
    "transformer": Entry("networks.transformer:Transformer", "series", is_network=True),
    "gru": Entry("networks.gru:GRU", "visits", is_network=True),
    "attention": Entry("networks.attention:Attention", "series", is_network=True),
}
