"""The calls that give a verdict on models: select, assess, evaluate and compare."""
