"""The verdict on a message that is pasted or uploaded. Nothing is delivered, learned or recorded."""

import io
from http import HTTPStatus

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from mailfilter.admin import explaining
from mailfilter.admin.scanning import scan_message
from mailfilter.api.errors import MailfilterError, cause
from mailfilter.web.context import log_action, site

pages = Blueprint("scan", __name__, url_prefix="/scan")


@pages.get("")
def page(problem: str = "") -> str:
    return render_template("scan.html", problem=problem, scan=None)


@pages.post("")
def verdict() -> ResponseReturnValue:
    upload, node = request.files.get("file"), site.node
    stream = upload.stream if upload else io.BytesIO(request.form.get("text", "").encode())
    name = (upload and upload.filename) or "the text"
    recipients = request.form.get("recipient", "").replace(",", " ").split()
    try:
        scan = site.main_thread.call(lambda: scan_message(node, name, stream, recipients))
    except MailfilterError as error:
        return page(cause(error)), HTTPStatus.UNPROCESSABLE_ENTITY
    log_action("scan", verdict=scan.record.verdict)
    reasons = [*explaining.reasons(scan.record), *explaining.fate(scan.record)]
    return render_template("scan.html", problem="", scan=scan, reasons=reasons)
