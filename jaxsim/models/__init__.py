"""The models: their rules, and the protocol that sweeps rely on."""

BUILT_IN = {"dictator": "jaxsim:Dictator", "public-goods": "jaxsim:PublicGoods"}
