"""The models: their rules, and the protocol that sweeps rely on."""

# By their names on the command line. These are only text, so that `--help` imports no model.
BUILT_IN = {
    "dictator": "jaxsim:Dictator",
    "public-goods": "jaxsim:PublicGoods",
    "personal-norms": "jaxsim.variants:PersonalNorms",
    "homophily": "jaxsim.variants:Homophily",
    "coevolving": "jaxsim.variants:Coevolving",
    "heterogeneous": "jaxsim.variants:Heterogeneous",
    "subsidy": "jaxsim.variants:Subsidy",
    "shared-sample": "jaxsim.variants:SharedSample",
    "local-view": "jaxsim.variants:LocalView",
}
