"""The local judge: a small T5 model that runs on the CPU.

`catalog` is light, and a cached run needs nothing else. `install` fetches a model, `engine` runs it, and
`provider` answers through litellm.
"""
