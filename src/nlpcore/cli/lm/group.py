import click

from nlpcore.cli.groups import Commands, Group

_COMMANDS = Commands(
    dict.fromkeys(["train", "count", "merge", "compare", "good-turing"], "lm.training")
    | dict.fromkeys(["score", "perplexity", "rerank"], "lm.scoring")
    | dict.fromkeys(["filter", "select"], "lm.filtering")
    | dict.fromkeys(["predict", "sample"], "lm.prediction")
    | dict.fromkeys(["convert", "compact", "prune", "restrict", "mix"], "lm.editing")
)


@click.group(cls=Group, commands=_COMMANDS)
def lm() -> None:
    """N-gram language models.

    \b
    Example:
      nlpcore lm train corpus.txt --order 3 -o model.nlpc
      nlpcore lm perplexity model.nlpc test.txt
    """
