import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from api.bodies import with_spooled_bodies
from jobsvc.garbage import collect_seldom, load_quickly, share_one_heap

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "jobsvc.settings")
share_one_heap()
load_quickly()
application = with_spooled_bodies(get_wsgi_application())
# Loads the views, which Django would leave to the first request.
get_resolver().check()
collect_seldom()
