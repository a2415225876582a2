from .drawing import save_figure as save_figure
from .drawing import tidy as tidy
from .tables import Table as Table
from .tables import number as number
