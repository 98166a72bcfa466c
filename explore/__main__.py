from explore.cli.main import app

app(prog_name="explore")
