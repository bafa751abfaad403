"""The values chosen for a recipe's "auto" settings, each with its reason."""

from typing import Any

from resight.messages import say
from resight.training.recipe import Recipe

Choice = tuple[Any, str]


class Choices:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._made: dict[str, Choice] = {}

    def settle(self, name: str, choice: Choice) -> Any:
        """Take the choice if the setting is "auto". Return the value that now holds."""
        if getattr(self.recipe, name) == "auto":
            self._made[name] = choice
        return self[name]

    def __getitem__(self, name: str) -> Any:
        return self._made[name][0] if name in self._made else getattr(self.recipe, name)

    def announce(self) -> Recipe:
        for name, (value, reason) in self._made.items():
            say(f"  {name} = {str(value).lower()}: {reason}")
        return self.recipe.changed({name: value for name, (value, _) in self._made.items()})
