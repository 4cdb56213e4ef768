"""How many scored responses a prompt needs, and how many prompts a study needs."""

from study.advice.api import advise
from study.advice.prompts_needed import Power, power
from study.advice.result import Advice

__all__ = ["Advice", "Power", "advise", "power"]
