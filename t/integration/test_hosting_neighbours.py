"""The module under the worker MPM, and beside the modules that hosters load."""

from harness import Client, Site, in_parallel, wait_until

API = "/api/v1/resources"
LIMIT_OF_THREE = "MxHeadless On\nMxHeadlessRateLimitMax 3\n"
LOCAL_RECEIVERS = "MxHeadlessWebhookAllowNetworks 127.0.0.1\n"


def statuses(client, count, headers=()):
    return [client.get(API, headers).status for _ in range(count)]


def test_the_worker_mpm_limits_exactly_and_delivers(httpd, site, database, receiver):
    database.add_subscription(receiver.url)
    server = httpd(site.virtual_host(
        f"MxHeadless On\nMxHeadlessRateLimitMax 50\n{database.directive}\n{LOCAL_RECEIVERS}"),
        mpm="worker")
    responses = in_parallel(150, lambda _: server.client.get(API))
    assert sorted(response.status for response in responses) == [200] * 50 + [429] * 100
    assert site.request_count() == 50

    server.reload()
    assert server.client.get(API).status == 429
    assert server.client.post(API, "{}", source="127.0.0.2").status == 201
    assert receiver.wait_for()[0].is_signed_with("test-secret")


def test_beside_mod_php(httpd, workspace, database, authority, make_receiver):
    """mod_php brings its own use of OpenSSL and of MySQL into the same process."""
    receiver = make_receiver(certificate=authority.issue())
    database.add_subscription(receiver.url)
    site = Site(workspace, None, database)
    server = httpd(site.virtual_host(f"""
        {LIMIT_OF_THREE}{LOCAL_RECEIVERS}{database.directive}
        MxHeadlessMaxBodyBytes 1000
        MxHeadlessWebhookCAFile {authority.path}"""), mpm="prefork", modules=["php"])

    assert server.client.post(API, b"x" * 1001, chunk_size=100).status == 413
    assert site.request_count() == 0
    whole = server.client.request("PUT", f"{API}/9", body=b"x" * 1000, chunk_size=100)
    assert whole.json()["body_length"] == 1000
    assert server.client.post(API, "{}").status == 201
    receiver.wait_for(1)

    server.reload()
    assert server.client.post(API, "{}").status == 201
    assert server.client.get(API).status == 429
    assert all(request.is_signed_with("test-secret") for request in receiver.wait_for(2))


def test_the_plain_and_tls_hosts_of_a_site_are_one_site(httpd, workspace, site, database, mariadb,
                                                        authority, make_receiver):
    certificate, tls_port = authority.issue(), workspace.reserve_port()
    receiver = make_receiver(certificate=certificate)
    database.add_subscription(receiver.url)
    site.htaccess(f"MxHeadless On\nMxHeadlessRateLimitMax 4\n{database.login_directive}")
    server = httpd(f"""
        Listen 127.0.0.1:{tls_port}
        MxHeadlessTenantDatabaseServer "{mariadb.parameters}"
        MxHeadlessWebhookCAFile {authority.path}
        {LOCAL_RECEIVERS}
        {site.virtual_host(port="${PORT}")}
        {site.virtual_host(certificate.directives(), port=tls_port)}""", modules=["ssl"])
    plain, secure = server.client, Client(tls_port, tls=authority.client_context())

    remaining = [client.post(API, "{}").headers["X-RateLimit-Remaining"]
                 for client in (plain, secure, plain, secure)]
    assert remaining == ["3", "2", "1", "0"]
    assert statuses(secure, 2) + statuses(plain, 2) == [429] * 4
    wait_until(lambda: database.count("deliveries", "status = 'delivered'") == 4)
    assert len(receiver.requests) == 4


def test_beside_mod_http2(httpd, site, database, receiver):
    database.add_subscription(receiver.url)
    server = httpd("Protocols h2c http/1.1\n" + site.virtual_host(
        f"{LIMIT_OF_THREE}{LOCAL_RECEIVERS}{database.directive}"), modules=["http2"])
    assert server.client.request_http2("POST", API, body="{}").status == 201
    assert server.client.get(API).headers["X-RateLimit-Remaining"] == "1"
    assert server.client.request_http2("GET", API).headers["X-RateLimit-Remaining"] == "0"
    for _ in range(3):
        refusal = server.client.request_http2("GET", API)
        assert (refusal.status, refusal.json()["code"]) == (429, "rate_limited")
    receiver.wait_for()


def test_mod_remoteip_names_the_client(httpd, site):
    server = httpd("RemoteIPHeader X-Forwarded-For\nRemoteIPInternalProxy 127.0.0.1\n"
                   + site.virtual_host(LIMIT_OF_THREE), modules=["remoteip"])
    assert statuses(server.client, 5, {"X-Forwarded-For": "192.0.2.1"}) == [200] * 3 + [429] * 2
    # mod_remoteip leaves the part that the client made up in the header.
    assert statuses(server.client, 1, {"X-Forwarded-For": "192.0.2.9, 192.0.2.1"}) == [429]
    assert statuses(server.client, 1, {"X-Forwarded-For": "192.0.2.1, 192.0.2.2"}) == [200]
    assert statuses(server.client, 1) == [200]
    assert not server.log_lines("not a trusted proxy")


def test_each_directory_of_mod_vhost_alias_is_a_site(httpd, workspace, php, mariadb, make_site,
                                                     make_database, receiver):
    homes = workspace.directory("homes")
    for name in "one", "two":
        database = make_database()
        database.add_subscription(receiver.url, secret=name)
        site = make_site(database)
        site.htaccess(f"MxHeadlessRateLimitMax 1000\nRewriteBase /\n{database.login_directive}")
        (homes / name).symlink_to(site.document_root)
    server = httpd(f"""
        VirtualDocumentRoot "{homes}/%-2"
        MxHeadlessTenantDatabaseServer "{mariadb.parameters}"
        <Directory "{homes}">
            AllowOverride FileInfo
            Require all granted
            <FilesMatch "\\.php$">
                SetHandler "{php.handler}"
            </FilesMatch>
            MxHeadless On
            MxHeadlessCeiling MxHeadlessRateLimitMax 3
            {LOCAL_RECEIVERS}
        </Directory>""", modules=["vhost_alias"])

    spellings = ["one.example", "www.one.example", "ONE.example.", "invented.one.example:81"]
    assert [server.client.get(API, {"Host": host}).status for host in spellings] == [
        200, 200, 200, 429]
    assert server.client.post(API, "{}", {"Host": "two.example"}).status == 201
    assert receiver.wait_for()[0].is_signed_with("two")


def test_an_invented_host_header_opens_no_bucket(httpd, site):
    server = httpd(site.virtual_host(LIMIT_OF_THREE))
    assert [server.client.get(API, {"Host": f"host{n}.example"}).status for n in range(4)] == [
        200, 200, 200, 429]


def test_a_site_name_joins_two_document_roots(httpd, make_site):
    server = httpd(LIMIT_OF_THREE + "".join(
        make_site().virtual_host(f"MxHeadlessSiteName {name}", name=host)
        for host, name in [("blue", "shop"), ("green", "shop"), ("other", "blog")]))
    assert [server.client.get(API, {"Host": host}).headers["X-RateLimit-Remaining"]
            for host in ("blue", "green", "other")] == ["2", "1", "2"]
