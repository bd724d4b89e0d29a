"""``nlpcore info``."""

import click

import nlpcore as nc
from nlpcore.cli.options import encoding_option, json_option, runtime_options
from nlpcore.cli.printing import print_facts


@click.command()
@click.argument("model")
@encoding_option("an ARPA file")
@json_option
@runtime_options
def info(model: str, encoding: str, as_json: bool) -> None:
    """Verify a saved model, an ARPA file or a model of fastText, and describe it.

    \b
    Example:
      nlpcore info model.nlpc
    """
    from nlpcore.classify.fasttext_file import is_fasttext_file
    from nlpcore.core.estimator import Estimator
    from nlpcore.core.files import local_copy
    from nlpcore.core.modelfile import is_model_file

    path = local_copy(model)
    if is_model_file(path):
        loaded = nc.load(path)
    elif is_fasttext_file(path):
        loaded = nc.LinearClassifier.load(path)
    else:
        loaded = nc.NgramModel.load(path, encoding=encoding)
    facts = {"kind": type(loaded).__name__}
    facts |= loaded.summary() if isinstance(loaded, Estimator) else {"content": repr(loaded)}
    size = {"bytes": path.stat().st_size} if path.is_file() else {}
    print_facts(facts | size, as_json)
