apt_install postgresql redis-server mariadb-server nginx-light
