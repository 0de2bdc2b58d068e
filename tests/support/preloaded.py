"""What `processes` imports once, before it forks."""

import gc

import judge_workbench.api.report
import judge_workbench.calls.backends.direct
import judge_workbench.cli  # noqa: F401
from judge_workbench.calls.backends.litellm_backend import import_litellm

import_litellm()
import openai.resources  # noqa: E402, F401 (litellm leaves it until the first call)

# Otherwise each fork copies every page that the collector walks.
gc.freeze()
