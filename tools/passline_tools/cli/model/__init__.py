"""`inspect model`"""

import typer

from . import build, evaluate, predict, teach, train, wrap

app = typer.Typer(help="Train, teach, score, import or build a model, or run one alone.", no_args_is_help=True)
app.command()(train.train)
app.command()(teach.teach)
app.command()(predict.predict)
app.command()(build.build)
app.command("eval")(evaluate.evaluate)
app.command("import")(wrap.wrap)
