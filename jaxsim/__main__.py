from jaxsim.cli import launch

launch()
