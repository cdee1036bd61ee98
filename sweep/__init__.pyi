from .api import load as load
from .api import report as report
from .api import run as run
from .api import run_batch as run_batch
from .api import trace as trace
from .explorer.running import explore as explore
from .kernels import InputError as InputError
from .kernels import Parameter as Parameter
from .kernels import State as State
from .options.catalogue import function as function
from .options.catalogue import optimizer as optimizer
from .reproduction.report import reproduce as reproduce
from .result import Result as Result
from .study.training import minibatches as minibatches
from .tuning.result import Tuning as Tuning
from .tuning.running import tune as tune

__version__: str
