"""OAuth 2.1 for one owner: mms is both the authorization server and the protected resource.

`app` is the way in. It loads Authlib, which is slow to import; `settings` does not.
A *family* is every token descended from one login.
"""
