"""OAuth 2.1 for one owner. The same process issues the tokens and checks them.

`app` is the way in. It loads Authlib, which is slow to import; `settings` and `logins` do not.
The tokens that one login leads to, through all its refreshes, make up a *family*.
"""
