# ctest reads this, and every test inherits it. The tests of the cache turn it on, in folders of their own.
set(ENV{SAFETILE_CACHE} off)
