#include "doctor/doctor.h"

#include <apr_strings.h>

#include "base/mask.h"

mxh_doctor_t *mxh_doctor_create(apr_pool_t *pool)
{
    mxh_doctor_t *doctor = apr_pcalloc(pool, sizeof(*doctor));

    doctor->pool = pool;
    doctor->findings = apr_array_make(pool, 16, sizeof(mxh_finding_t));
    doctor->effective = mxh_settings_defaults;
    return doctor;
}

static MXH_PRINTF(2, 0) const char *compose(apr_pool_t *pool, const char *format, va_list arguments)
{
    const char *text = apr_pvsprintf(pool, format, arguments);
    apr_size_t capacity = MXH_MASKED_SIZE(strlen(text));
    char *masked = apr_palloc(pool, capacity);

    mxh_mask_urls(masked, capacity, text);
    return masked;
}

static mxh_finding_t *last(const mxh_doctor_t *doctor)
{
    return &APR_ARRAY_IDX(doctor->findings, doctor->findings->nelts - 1, mxh_finding_t);
}

void mxh_doctor_find(mxh_doctor_t *doctor, mxh_grade_t grade, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    APR_ARRAY_PUSH(doctor->findings, mxh_finding_t) =
        (mxh_finding_t){grade, compose(doctor->pool, format, arguments), ""};
    va_end(arguments);
    doctor->counts[grade]++;
}

void mxh_doctor_advise(mxh_doctor_t *doctor, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    last(doctor)->advice = compose(doctor->pool, format, arguments);
    va_end(arguments);
}

void mxh_doctor_advise_action(mxh_doctor_t *doctor, const char *button, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    last(doctor)->advice =
        doctor->is_for_browser ? button : compose(doctor->pool, format, arguments);
    va_end(arguments);
}
