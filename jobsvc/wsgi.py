import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from jobsvc.garbage import collect_seldom

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "jobsvc.settings")
application = get_wsgi_application()
# Loads the views, which Django would leave to the first request.
get_resolver().check()
collect_seldom()
