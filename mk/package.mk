# Packages, written to build/: a PGXN archive of the last commit, and a Debian package of this build.

.PHONY: dist deb

RELEASE = $(shell sed -n 's/^    "version": "\(.*\)",/\1/p' META.json)
DEB_NAME = postgresql-$(MAJORVERSION)-strata
DEB_ROOT = build/deb/debian/$(DEB_NAME)
DEB_BINARIES = $(addprefix $(CURDIR)/$(DEB_ROOT)$(pkglibdir)/,strata.so strata-engine $(if $(ARROW),strata-arrow))

dist:
	@mkdir -p build
	git archive --prefix=strata-$(RELEASE)/ -o build/strata-$(RELEASE).zip HEAD

# The engine opens CUDA's libraries at run time, so they are not among the dependencies that dpkg finds.
deb: all
	$(if $(WITH_CUDA),,@echo "strata: without the CUDA toolkit, this package will never use a GPU")
	rm -rf build/deb
	$(MAKE) -s install DESTDIR=$(CURDIR)/$(DEB_ROOT)
	strip --strip-unneeded $(DEB_BINARIES)
	install -D -m 644 LICENSE $(DEB_ROOT)/usr/share/doc/$(DEB_NAME)/copyright
	install -m 644 $(wildcard README.md CHANGELOG.md docs/*.md) $(DEB_ROOT)/usr/share/doc/$(DEB_NAME)/
	install -d $(DEB_ROOT)/DEBIAN
	sed 's/@MAJOR@/$(MAJORVERSION)/' mk/debian-control >build/deb/debian/control
	echo 'strata ($(RELEASE)) unstable; urgency=medium' >build/deb/debian/changelog
	printf '\n  * Release $(RELEASE).\n\n -- %s  %s\n' "$$(sed -n 's/^Maintainer: //p' mk/debian-control)" \
		"$$(date -R)" >>build/deb/debian/changelog
	cd build/deb && dpkg-shlibdeps --ignore-missing-info $(DEB_BINARIES) && dpkg-gencontrol -Pdebian/$(DEB_NAME)
	chmod -R u=rwX,go=rX $(DEB_ROOT)
	dpkg-deb --root-owner-group --build $(DEB_ROOT) build
