from app.server.cli import cli

if __name__ == "__main__":
    cli()
