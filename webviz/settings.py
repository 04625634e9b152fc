"""Django settings for the web application. server.py adjusts them for the listen address."""

import secrets

WEB_APPS = ["django.contrib.staticfiles", "webviz"]
# Sessions live in the process, so the key need not outlive it.
SECRET_KEY = secrets.token_urlsafe(50)
SESSION_ENGINE = "django.contrib.sessions.backends.cache"
SESSION_COOKIE_NAME = "claimgraph_session"
SESSION_COOKIE_AGE = 12 * 3600
CSRF_COOKIE_NAME = "claimgraph_csrf"
CSRF_FAILURE_VIEW = "webviz.pages.handle_csrf_failure"
# If set, every path except /login requires authentication.
PASSWORD = ""
# The file that PASSWORD came from, if any. It is read on each request, so a change applies at once.
PASSWORD_PATH = None
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
DATA_UPLOAD_MAX_MEMORY_SIZE = 100_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 300
ROOT_URLCONF = "webviz.urls"
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "webviz.middleware.add_security_headers",
    "webviz.middleware.validate_host",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "webviz.login.require_login",
]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_ALLOW_ALL_ORIGINS = False
