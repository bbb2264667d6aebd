"""Fast evolutionary optimisation in JAX."""

from evojax_lib import gp as gp
from evojax_lib import operators as operators
from evojax_lib import pareto as pareto
from evojax_lib import problems as problems
from evojax_lib.algorithms import *
from evojax_lib.core.algorithm import ALGORITHMS as ALGORITHMS
from evojax_lib.core.algorithm import Algorithm as Algorithm
from evojax_lib.core.host import host as host
from evojax_lib.core.problem import Problem as Problem
from evojax_lib.core.space import Space as Space
from evojax_lib.core.state import State as State
from evojax_lib.gp import GP as GP
from evojax_lib.run import stop as stop
from evojax_lib.run.result import Result as Result
from evojax_lib.run.saving import load as load
from evojax_lib.run.saving import save as save
from evojax_lib.run.solve import maximize as maximize
from evojax_lib.run.solve import minimize as minimize
from evojax_lib.run.solve import solve as solve
from evojax_lib.run.sweep import sweep as sweep
from evojax_lib.spaces import *

__version__ = "0.5.0"
