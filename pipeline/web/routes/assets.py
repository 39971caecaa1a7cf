"""The one script of the pages. It is a file, because the content security policy forbids inline scripts."""

from importlib.resources import files

from fastapi import APIRouter, Response

router = APIRouter(include_in_schema=False)


@router.get("/static/shortcuts.js")
def get_script() -> Response:
    return Response(
        files("pipeline.web").joinpath("static/shortcuts.js").read_bytes(), media_type="text/javascript"
    )
