"""Bits that depend on each other: chains, trees, forests, Bayesian networks and joint tables."""

import dataclasses

from jax import Array

from evojax_kernels import bitstrings
from evojax_lib.algorithms.eda.base import EDA, REPLACEMENTS, Estimate
from evojax_lib.algorithms.eda.models.network import MAX_PARENTS, Network
from evojax_lib.algorithms.eda.models.pairs import require_pairs
from evojax_lib.core.algorithm import register
from evojax_lib.core.space import Space
from evojax_lib.core.state import Task
from evojax_lib.core.struct import option, setting, whole
from evojax_lib.spaces import Binary


class NetworkEDA(EDA):
    """An EDA on bit strings whose model is a `Network`. A subclass writes `_fit`.

    The default population is 10 for each bit, from 100 to 5,000, and half of it is selected.

    Attributes:
        pseudocount: Added to every count, so that no probability is 0 or 1.
    """

    _: dataclasses.KW_ONLY
    replacement: str = option("elitist", REPLACEMENTS)
    pseudocount: float = setting(1.0, low=0)

    def _fit(self, xs: Array, last: Network) -> Network:
        raise NotImplementedError

    def _handles(self, space: Space, objectives: int) -> bool:
        return objectives == 1 and isinstance(space, Binary)

    def _default_pop_size(self, task: Task) -> int:
        return min(max(10 * task.space.size, 100), 5000)

    def _slots(self, size: int) -> int:
        """The most parents that one of `size` bits can have; raises if they are too many bits."""
        require_pairs(size)
        return 1

    def _prior(self, key: Array, task: Task) -> Network:
        return Network.uniform(task.space.size, self._slots(task.space.size))

    def _sample(self, key: Array, search: Estimate, task: Task) -> Array:
        return search.model.packed(key, self._rows(task))

    def _learn(self, model: Network, chosen: Array, task: Task) -> Network:
        return self._fit(bitstrings.unpack(chosen, task.space.size), model)


@register
class MIMIC(NetworkEDA):
    """Mutual-information-maximising input clustering (De Bonet, Isbell and Viola, 1997).

    The model is a chain, `Network.chain`, fitted to the better half of the last generation.
    """

    _: dataclasses.KW_ONLY
    replacement: str = option("full", REPLACEMENTS)

    def _fit(self, xs: Array, last: Network) -> Network:
        return Network.chain(xs, self.pseudocount)


@register
class COMIT(NetworkEDA):
    """The dependency trees of Baluja and Davies (1997).

    The model is `Network.tree`, fitted to a stored set of the best strings. For a local search
    from each sample, give the problem an `improve` function.
    """

    def _fit(self, xs: Array, last: Network) -> Network:
        return Network.tree(xs, self.pseudocount)


@register
class BMDA(NetworkEDA):
    """The bivariate marginal distribution algorithm (Pelikan and Muehlenbein, 1999).

    The model is `Network.forest`.

    Attributes:
        threshold: The least chi-square statistic of an edge; 3.84 is the 5% level.
    """

    threshold: float = setting(3.84, low=0)

    def _fit(self, xs: Array, last: Network) -> Network:
        return Network.forest(xs, self.threshold, self.pseudocount)


class Searching(NetworkEDA):
    """An EDA whose network comes from `Network.search`.

    Attributes:
        max_parents: From 1 to 11. A trap of `k` bits needs `k - 1`.
    """

    max_parents: int = whole(4, 1, MAX_PARENTS)

    def _slots(self, size: int) -> int:
        require_pairs(size)
        return int(self.max_parents)


@register
class BOA(Searching):
    """The Bayesian optimisation algorithm (Pelikan, Goldberg and Cantu-Paz, 1999).

    Each generation starts from no edges, and adds those that raise the K2 score most. Deceptive
    problems need far more than the default population: thousands for traps of five.
    """

    def _fit(self, xs: Array, last: Network) -> Network:
        return Network.search(xs, "k2", self.max_parents, pseudocount=self.pseudocount)


@register
class EBNA(Searching):
    """The estimation of Bayesian networks algorithm (Etxeberria and Larranaga, 1999).

    Each generation starts from the last network, and adds or deletes edges to raise the BIC score.
    """

    def _fit(self, xs: Array, last: Network) -> Network:
        return Network.search(xs, "bic", self.max_parents, start=last, pseudocount=self.pseudocount)


@register
class LFDA(Searching):
    """The learning factorised distribution algorithm (Muehlenbein and Mahnig, 1999).

    Each generation starts from no edges, and adds those that raise a weighted BIC score most.

    Attributes:
        penalty: A free parameter costs `penalty * ln(selected)`. 0.5 is plain BIC, and less gives
            denser networks.
    """

    penalty: float = setting(0.25, low=0)

    def _fit(self, xs: Array, last: Network) -> Network:
        return Network.search(xs, "bic", self.max_parents, self.penalty, None, self.pseudocount)


@register
class JointEDA(NetworkEDA):
    """An EDA with the full joint table of a few bits: `Network.complete`.

    Attributes:
        block: From 1 to 12. A longer string has a table for each `block` neighbouring bits.
    """

    block: int = whole(6, 1, MAX_PARENTS + 1)

    def _slots(self, size: int) -> int:
        return max(min(int(self.block), size) - 1, 1)

    def _fit(self, xs: Array, last: Network) -> Network:
        return Network.complete(xs, self.block, self.pseudocount)
