#include "cli/fields.h"

#include "cli/flags.h"

bool mxh_fields_refuse_as_php(mxh_cli_t *cli, const char *line)
{
    fprintf(stderr, "%s\n", line);
    cli->status = MXH_EXIT_USAGE;
    return false;
}

bool mxh_fields_from_flags(mxh_cli_t *cli, mxh_subscription_t *fields, mxh_span_t *headers)
{
    const char *name = cli->flags[MXH_FLAG_NAME], *url = cli->flags[MXH_FLAG_URL];
    const char *events = cli->flags[MXH_FLAG_EVENTS];
    mxh_action_t *action = mxh_cli_action(cli);

    if (url && !mxh_field_url_has_scheme(url, cli->pool)) {
        return mxh_fields_refuse_as_php(cli, "URL must start with http:// or https://");
    }
    return ((!name || mxh_field_name(action, "--name", name, &fields->name))
            && (!url || mxh_field_url(action, "--url", url, &fields->url))
            && (!events || mxh_field_events(action, events, &fields->events))
            && mxh_field_headers(action, "--header", cli->headers, headers))
           || mxh_cli_fail_action(cli, action);
}

bool mxh_fields_secret_from_flag(mxh_cli_t *cli, const char **secret)
{
    mxh_action_t *action = mxh_cli_action(cli);

    return mxh_field_secret(action, "--secret", mxh_flag_text(cli, MXH_FLAG_SECRET), secret)
           || mxh_cli_fail_action(cli, action);
}
