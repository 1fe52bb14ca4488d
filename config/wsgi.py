import gc
import os
from importlib import import_module

from django.core.wsgi import get_wsgi_application

from config.processes import die_with_parent

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
application = get_wsgi_application()
import_module("config.urls")
# What is loaded by now stays for good, so the collector need not walk it.
gc.freeze()
die_with_parent()
